# The top five links of each node. The output names are unique, so other jobs do not conflict.
orientation: undirected
top_k: 5
write_property: tdne_top_five_embedding
features_property: tdne_top_five_features
write_relationship_type: TDNE_TOP_FIVE
