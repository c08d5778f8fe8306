"""Running known values through the real mechanisms and estimates, to see how close they come."""

from hubbub_lab.simulation._results import CapAdvice, Compared, Gap, MetricResult, Simulation
from hubbub_lab.simulation._run import simulate

__all__ = ["CapAdvice", "Compared", "Gap", "MetricResult", "Simulation", "simulate"]
