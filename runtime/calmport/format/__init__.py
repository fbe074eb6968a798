"""The model file. docs/format.md describes it field by field."""

# To raise the version: change writing.py and the readers, add a step to migration.py, update
# model.schema.json and docs/format.md, and add files under tests/formats/v<new>. The files of
# earlier versions there are never regenerated.
FORMAT_VERSION = 2
FORMAT_NAME = "calmport"
