"""The paper's metrics, baselines, tables and plots, and tests on worlds and recordings."""
