"""`make rollouts`: random steps on a folder and a store, against a plain model of the policy."""

import argparse

from rollouts.launch import POLICIES, launch
from support import stores

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--seed", type=int, default=1)
given = parser.parse_args()
for policy in POLICIES:
    print(f"{policy}: {launch(given.steps, given.seed, policy)}", flush=True)
for policy in POLICIES:
    with stores.s3() as bucket:  # a step takes much longer there
        print(f"{policy} in S3: {launch(given.steps // 5, given.seed, policy, bucket)}", flush=True)
