# Every test that a contributor runs.
./check
