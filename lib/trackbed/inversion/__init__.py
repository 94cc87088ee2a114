"""From a ride to dips: `runs` -> `suspension` -> `blocks` -> `background` and `sampler` -> `posterior`."""
