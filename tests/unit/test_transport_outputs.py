from types import SimpleNamespace

import numpy as np
import pytest

from unsupcheck._subject import InProcess

X = np.arange(6.0).reshape(3, 2)


class Tensor:
    def __array__(self, *args, **kwargs):
        raise RuntimeError("requires grad")

    def detach(self):
        return SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: np.float32([1, 2])))


class SparseTensor:
    layout = "torch.sparse_csr"

    def detach(self):
        return self

    cpu = detach

    def numpy(self):
        raise TypeError("can't convert SparseCsr layout tensor to numpy")

    def to_dense(self):
        return SimpleNamespace(numpy=lambda: X)


class DeviceArray:
    def get(self):
        return X


def output_for(value):
    transport = InProcess(SimpleNamespace(f=lambda: {"output": value}))
    return transport.call("f", {}, seed=0, timeout=20).outputs["output"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Tensor(), np.float32([1, 2])),
        ([Tensor()], np.float32([[1, 2]])),
        (SparseTensor(), X),
        (DeviceArray(), X),
        (X.view(np.matrix), X),
        (X.astype(object), X),
        (X.astype(">f4"), X.astype(np.float32)),
        (SimpleNamespace, None),
        (True, np.array(True)),
        ([1j], np.array([1j])),
        ([[1], [1, 2]], None),
        (["a"], None),
        ({"a": 1}, None),
    ],
)
def test_outputs_become_arrays_or_descriptions(value, expected):
    output = output_for(value)
    if expected is None:
        assert output.shape == () and isinstance(output.item(), str)
    else:
        assert type(output) is np.ndarray
        np.testing.assert_array_equal(output, expected, strict=True)


def test_sparse_matrices_and_data_frames_are_accepted():
    np.testing.assert_array_equal(output_for(pytest.importorskip("scipy.sparse").csr_matrix(X)), X)
    frame = pytest.importorskip("pandas").DataFrame(X, columns=["detach", "toarray"])
    np.testing.assert_array_equal(output_for(frame), X)
    np.testing.assert_array_equal(output_for(frame.convert_dtypes()), X)
