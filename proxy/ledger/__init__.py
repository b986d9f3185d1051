"""What has to be the same for every worker and outlast a kill: approvals, and what limits have used."""
