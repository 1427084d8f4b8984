"""All that imports PyMC, PyTensor, Numba or nutpie, and every private interface that is used."""
