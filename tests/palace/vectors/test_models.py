import json

import numpy as np
import pytest

from mnemule.palace.vectors.models import POOLING_FILE, OnnxEncoder
from mnemule.palace.vectors.space import EncoderError


@pytest.fixture
def vector_with(minilm, tmp_path):
    """Returns the vector of one text by the default model, with this pooling file."""
    for name in ("onnx", "tokenizer.json"):
        (tmp_path / name).symlink_to(minilm / name)
    (tmp_path / POOLING_FILE).parent.mkdir()

    def vector(pooling):
        (tmp_path / POOLING_FILE).write_text(json.dumps(pooling))
        encoder = OnnxEncoder("test", lambda: tmp_path)
        encoder.load()
        return encoder.encode(["The pump is in bay two."], as_queries=False)[0]

    return vector


def test_both_forms_of_the_pooling_file_are_read(vector_with):
    first_token, mean = vector_with({"pooling_mode_cls_token": True}), vector_with({})
    assert not np.allclose(first_token, mean, atol=0.01)
    assert np.array_equal(vector_with({"embedding_dimension": 384, "pooling_mode": "cls"}), first_token)
    assert np.array_equal(vector_with({"pooling_mode": ["mean"]}), mean)


@pytest.mark.parametrize(
    ("pooling", "named"),
    [
        ({"pooling_mode": "lasttoken"}, "'lasttoken'"),
        ({"pooling_mode": ["cls", "mean"]}, "'cls' and 'mean'"),
        ({"pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True}, "'max'"),
    ],
)
def test_another_pooling_mode_is_refused(vector_with, pooling, named):
    with pytest.raises(EncoderError, match=f"pooling mode, {named}, is not supported"):
        vector_with(pooling)
