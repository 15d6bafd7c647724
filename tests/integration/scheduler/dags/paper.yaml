method: paper
links: reconstructed
vector_indexes: false
