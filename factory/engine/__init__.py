"""The one process that changes a project: it applies the policy, stores the result and runs the jobs."""
