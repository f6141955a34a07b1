"""Sets PyTorch up alike for the peers that use it."""

import torch

# The first optimiser imports the compiler stack: seconds that belong in no fit's time.
torch.optim.Adam([torch.zeros(1, requires_grad=True)])


def prepare(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.manual_seed(0)
