"""The default models' revisions, in a hub cache of the test's own."""

import os
import subprocess
import sys

import pytest

from owod_ros.runtime.definition import REVISIONS, hub_file

OWL, SIGLIP = REVISIONS
BUILD = """
import pkgutil, sys
from owod_ros.errors import InputError
try:
    pkgutil.resolve_name(sys.argv[1])(sys.argv[2])
except InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("builder", "name", "repository", "weights"),
    [
        ("owod_ros.detection.owl_towers:build", OWL, OWL, "model.safetensors"),
        (
            "owod_ros.runtime.clip_towers:build",
            "ViT-B-16-SigLIP/webli",
            SIGLIP,
            "open_clip_model.safetensors",
        ),
    ],
)
def test_the_pinned_revision_is_read_and_a_cut_off_file_is_one_line(tmp_path, builder, name, repository, weights):
    whole = hub_file(repository, weights)
    folder = tmp_path / whole.parents[2].name
    snapshot = folder / "snapshots" / REVISIONS[repository]  # and there is no refs/main to follow
    snapshot.mkdir(parents=True)
    for file in whole.parent.iterdir():
        with file.open("rb") as source:
            (snapshot / file.name).write_bytes(source.read(100_000 if file == whole else -1))
    environment = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run(
        [sys.executable, "-P", "-c", BUILD, builder, name], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0 and run.stdout.count("\n") == 1, run.stderr
    assert f"{name}: cannot be loaded" in run.stdout and f"delete {folder}" in run.stdout
