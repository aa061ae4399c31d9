"""`make rollouts`: random steps on a watched folder, against a plain model of the policy."""

import argparse

from rollouts.launch import POLICIES, launch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--seed", type=int, default=1)
given = parser.parse_args()
for policy in POLICIES:
    print(f"{policy}: {launch(given.steps, given.seed, policy)}", flush=True)
