import pytest

from tdne_ops.link_prediction.features.schema import FeatureGroup, FeatureSchema

PATHS = FeatureGroup("paths", ("two_hops", "three_hops"))
DEGREES = FeatureGroup("degrees", ("degree",))


def test_offsets_follow_the_group_order():
    schema = FeatureSchema((DEGREES, PATHS, DEGREES.add_prefix("target_")))
    assert schema.feature_names == ("degree", "two_hops", "three_hops", "target_degree")
    assert schema.column_count == 4
    assert schema.get_slice("paths") == slice(1, 3)
    assert schema.get_columns("target_degrees") == range(3, 4)


def test_unknown_group_raises_key_error():
    with pytest.raises(KeyError, match="no group 'degrees'"):
        FeatureSchema((PATHS,)).get_slice("degrees")


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (FeatureGroup("paths", ("four_hops",)), "group names.*paths"),
        (FeatureGroup("other", ("two_hops",)), "column names.*two_hops"),
    ],
)
def test_duplicate_names_are_rejected(group, message):
    with pytest.raises(ValueError, match=message):
        FeatureSchema((PATHS, group))
