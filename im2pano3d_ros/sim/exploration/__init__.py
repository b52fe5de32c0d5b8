"""Closed-loop trials: a simulated robot, the policies that steer it, and the measures of how well they do."""
