"""The benchmark of Izbicki and Rodrigues (arXiv 2603.26611), beside its published figures."""
