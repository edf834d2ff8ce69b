# The direction of includes.
python3 scripts/check_layers.py
