"""Attribution graphs from circuit-tracer and Neuronpedia."""
