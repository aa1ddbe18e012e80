"""A real helicopter in place of the simulated plant. `docs/hardware.md` is the guide."""
