"""Where PyDial's domains come from: the benchmark's data set, or any one table."""

# ruff: noqa: E501 (checksums)

from typing import Any

from dialrl.domains.catalogue import BUILT_IN, load_domain
from dialrl.domains.datasets import DataSet
from dialrl.domains.domain import Domain

DATA_SET = DataSet(
    name="pydial",
    about="the domains CamRestaurants, SFRestaurants and Laptops11",
    credit="Cambridge University Engineering Department's Dialogue Systems Group: Ultes et al. "
    "(ACL 2017), and Casanueva et al. (arXiv:1711.11023) for the benchmark",
    licence="Apache-2.0",
    source="paulaWesselmann/testing_pydial/raw/bf4fd0c99242e49d67895d92c6cfc3dc31084182"
    "/ontology/ontologies",
    checksums={
        "CamRestaurants-dbase.db": "52a7508b3d2f5c50104da66a228a18b1a1f9b2a542a59c461e82838ee597a777",
        "CamRestaurants-rules.json": "f38672c5425f5c54e713e476fa53ed560230bfbddd4ca909c03dcd782da76f66",
        "Laptops11-dbase.db": "ffb3dd676b06176d0255c337e3cd0cc70536769bbbac3454a42443e49d2d5f06",
        "Laptops11-rules.json": "ffaf9f508504b4306a731ada7c2047ce21a15393eedc829a1b5661f24dfa716d",
        "SFRestaurants-dbase.db": "a3fcad362801a19c03d06cff9378a7d6f9e2e19046bf775dd8276f341b470b0d",
        "SFRestaurants-rules.json": "ff6faf0ecffcbc5c2fb0baaa8dece19ae60cbcdd039c712b40ed5ad801c0d1b5",
    },
    megabytes=0.2,
    domains=("CamRestaurants", "SFRestaurants", "Laptops11"),
)


class TableSource:
    """A `DomainSource` of one-table domains."""

    names: tuple[str, ...] = (*BUILT_IN, *DATA_SET.domains)
    keys: tuple[str, ...] = ()
    data_sets: tuple[Any, ...] = (DATA_SET,)

    def load(self, name_or_path: str, **keys: Any) -> Domain:
        return load_domain(name_or_path)

    def restore(self, plain: dict[str, Any]) -> Domain:
        return Domain.from_plain(plain)


DOMAINS = TableSource()
