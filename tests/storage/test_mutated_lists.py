import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.mutations import mutations

from stoker import _storage

TEXTS = [
    "a/1.jpg 0\nb c.jpg 12\nd.jpg\t3\n\ne.jpg 4\nf.jpg 5\n",
    'name,label\r\n"é, x.jpg",1\r\n# note\r\ny\\z.jpg;2.0',
    ',label,path,note\n0,1,a.jpg,"x\ny"\n1,2,"b, c.jpg",\n',
    "label path split\n1 a b.jpg val\n2 c.jpg train\n",
]
SEEDS = [text.encode(encoding) for text in TEXTS for encoding in ("utf-8", "utf-8-sig", "utf-16")]


@pytest.fixture(scope="module")
def list_path(tmp_path_factory):
    return tmp_path_factory.mktemp("lists") / "list.txt"


@settings(max_examples=400)
@given(st.one_of([mutations(seed, b'\n\r\t ,;"\\#-e09') for seed in SEEDS]))
def test_a_mutated_list_is_read_or_refused_by_name(list_path, text):
    list_path.write_bytes(text)
    for read in (_storage.read_file_list, _storage.read_name_list):
        try:
            result = read(str(list_path), None)
        except ValueError as error:
            assert "list.txt" in str(error)
            continue
        table, labels = result if isinstance(result, tuple) else (result, result)
        assert 0 < len(table) == len(labels)
        assert table.blob.size <= 3 * len(text) + 1
        assert all(map(table.name, range(len(table))))
