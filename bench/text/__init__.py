"""The benchmark of main text, and the training of its model."""
