"""The kinds of node, as a bundle's rows spell them. A plain check imports this, so it needs no NumPy."""

FEATURE = "sparse_feature"
ERROR_NODE = "public_error_node"
LOGIT = "output_logit"
EMBEDDING = "token_embedding"
BIAS = "bias"

COLLISION_SUFFIX = " (error)"  # added to an error node's id where a feature has the same one
