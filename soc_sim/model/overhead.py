"""The simulated time that a scheduler spends deciding."""

from pydantic import Field

from soc_sim.model.fields import Model, NonNegative


class Overhead(Model):
    decision: NonNegative = Field(0, description="For each call that places any task.")
    task: NonNegative = Field(0, description="For each Assign and Duplicate.")
