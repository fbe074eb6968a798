"""The model file. docs/format.md describes it field by field."""

# To raise the version: write the new form in writing.py, read both forms in reading.py, update
# model.schema.json and docs/format.md, and add files under tests/formats/v<new>. The files of
# earlier versions there are never regenerated.
FORMAT_VERSION = 1
FORMAT_NAME = "calmport"
