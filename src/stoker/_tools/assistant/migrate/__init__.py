"""`stoker migrate`: from DALI to stoker, and from pipelines to dynamic mode."""
