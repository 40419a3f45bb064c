"""Which module owns which neuron, what crosses between modules, and when."""
