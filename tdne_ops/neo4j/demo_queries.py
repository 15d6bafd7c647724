"""The example queries that `tdne demo` runs, by title."""

DEMO_QUERIES = {
    "Who is most like Cosette?": """\
MATCH (c:Character {name: 'Cosette'})
CALL db.index.vector.queryNodes('tdne_features_Character', 6, c.tdne_features) YIELD node, score
WHERE node <> c
RETURN node.name AS name, round(score, 3) AS similarity""",
    "Who sends the most in one step?": """\
MATCH (c:Character)
RETURN c.name AS name, round(c.tdne_embedding[0], 1) AS strength
ORDER BY strength DESC LIMIT 5""",
    "Which relationships are most likely missing?": """\
MATCH (a)-[p:TDNE_PREDICTED]->(b)
RETURN a.name AS source, b.name AS target, round(p.probability, 2) AS probability,
       p.reason AS reason, p.via AS via
ORDER BY p.rank LIMIT 6""",
}
