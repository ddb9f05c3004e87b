"""Opening pipelines that DALI serialized: `wire` reads protobuf, `definition` the file, `translation` its meaning."""
