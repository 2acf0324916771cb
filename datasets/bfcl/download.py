"""BFCL's files, from a fixed commit of its makers' repository."""

from collections.abc import Callable
from pathlib import Path

from bakeoff.core.case import Dataset
from bakeoff.datasets.bfcl.read import ANSWERS, dataset_of, file_name
from bakeoff.datasets.download import Download, DownloadFolder

_URL = (
    "https://raw.githubusercontent.com/ShishirPatil/gorilla/6ea57973c7a6097fd7c5915698c54c17c5b1b6c8/"
    "berkeley-function-call-leaderboard/bfcl_eval/data"
)
_CREDIT = (
    "The Berkeley Function Calling Leaderboard (BFCL v4), by the Gorilla project at UC Berkeley, Apache-2.0 "
    "licence. It is public, so a model may have been trained on it."
)
# The size and SHA-256 checksum of each category's file.
_QUESTIONS = {
    "simple_python": (283_274, "82dd63ba502eb2520c6b5d1d9a5c4b590e03ff261565175561f6228a367d1991"),
    "multiple": (316_583, "aef168155ebd74b7ac2401198b201343bc7d16d7a3d7e0d4e6d8ee82c6969b2a"),
    "parallel": (171_896, "19f51a82eff42e5d62541aa500115a056eb78f437c2ba1f10415fd7c8e5dda84"),
    "parallel_multiple": (347_080, "8863ea8433239f55c5f016154cf0830853c89f693c6ea270396a2fa121960579"),
    "irrelevance": (159_940, "2b6ed4c2e992cdcf5f1678a701851f944bef7550ee026ed1ddb89efed5be01a6"),
    "live_simple": (260_140, "1af2ac87dca47556db7b7e37e51e28b459a38b594e3c7b3c792b4903598ca0c4"),
    "live_multiple": (3_891_277, "fd8ccfad4d911420d0e3341dbe2fff77d1d341da934248b9bb2bda24ab3a10c8"),
    "live_parallel": (15_649, "6c26e9fdc3350cf596e6d1ea9c179cbff834761bccf562f4141ed29a839ca421"),
    "live_parallel_multiple": (82_332, "21d4b9319c1faac431e22757b367ea28917fe467364c3a4b17f16ec06d4f6e79"),
    "live_irrelevance": (2_209_534, "6559fda2beaceb609a2cd2e504c65b4a56cb448e1ef88fddfd199e163d163349"),
    "live_relevance": (47_327, "e03f9e241657a137cba48a89ee12f47bf3fcb7e4f6274263e9c699a0c974203a"),
}
_ANSWERS = {
    "simple_python": (63_627, "90cd5bc653690ee8e459b5b3f3fc9458606f7f3fcbf795bb51b7dc581f8c86dc"),
    "multiple": (32_254, "244e00ce9395df948bcafc7bee64e8f9c87ef70887587d83cae45b13699f3047"),
    "parallel": (66_005, "8a6aa19c1adddc6a5a2f7e40f9dbf30cc7e95815e7b830c90589ab318229e0f0"),
    "parallel_multiple": (74_602, "5ebf24f458c1f16300c05505d83d6f0a1b68b79be273a033febd0d4f840507e3"),
    "live_simple": (46_972, "fec9cfa9744a936f9126981e85a2023da1e63e273eafebc81923a1162fad70ce"),
    "live_multiple": (199_668, "97e90d59c5bd76c55a2920ce93e5566e9046307d3f558578f085f9d3a56c3084"),
    "live_parallel": (4_972, "8a9f189ff0e832ebbbbdade1fd95a7dbcc67406e9177df3f0aad76f59ab00350"),
    "live_parallel_multiple": (7_420, "f5b5f360556c5feb51db46fb9f56ee4b304f4b45b161599bbb14161c98a2873f"),
}


def _read(fetch: Callable[[Download], Path]) -> Dataset:
    def file(path: str, size: int, sha256: str) -> Path:
        return fetch(Download("bfcl", _URL, size, sha256, _CREDIT, path))

    files = {
        each: (
            file(file_name(each), *_QUESTIONS[each]),
            file(f"{ANSWERS}/{file_name(each)}", *_ANSWERS[each]) if each in _ANSWERS else None,
        )
        for each in _QUESTIONS
    }
    dataset = dataset_of("bfcl", files)
    return dataset.model_copy(update={"remarks": (_CREDIT, *dataset.remarks)})


BFCL = DownloadFolder(_read)
