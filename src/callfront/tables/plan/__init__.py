"""The verb `plan` for a task: chooses the engine, and adds what the plan is compared to."""
