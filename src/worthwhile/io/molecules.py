"""Molecules, from SMILES to the numbers that describe them, by RDKit."""

from collections.abc import Callable, Sequence

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, needs, quoted

MAX_MOLECULES, MAX_CHARACTERS = 100_000, 2000
FINGERPRINT_SIZE, FINGERPRINT_RADIUS = 256, 2
# Size, lipophilicity, polarity, hydrogen bonding, aromaticity, saturation and flexibility.
PROPERTIES = (
    "MolMR",
    "MolLogP",
    "TPSA",
    "NumHDonors",
    "NumHAcceptors",
    "NumAromaticRings",
    "FractionCSP3",
    "NumRotatableBonds",
)


def molecular_descriptors(
    smiles: Sequence[str], place: Callable[[int], str]
) -> tuple[Floats, Floats]:
    """Each molecule's `PROPERTIES`, and its Morgan count fingerprint as a vector of length 1.

    `place` says where the molecule at a position was written, for messages.
    """
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem import Descriptors, rdFingerprintGenerator
    except ImportError:
        raise needs("chem", "Reading SMILES") from None

    if len(smiles) > MAX_MOLECULES:
        raise InputError(f"{place(MAX_MOLECULES)}: there are over {MAX_MOLECULES:,} molecules.")
    generator = rdFingerprintGenerator.GetMorganGenerator(
        radius=FINGERPRINT_RADIUS, fpSize=FINGERPRINT_SIZE
    )
    properties = np.empty((len(smiles), len(PROPERTIES)))
    fingerprints = np.empty((len(smiles), FINGERPRINT_SIZE), np.float32)
    for n, spelled in enumerate(smiles):
        if len(spelled) > MAX_CHARACTERS:
            raise InputError(f"{place(n)}: a SMILES has at most {MAX_CHARACTERS:,} characters.")
        # RDKit would take whatever follows a space as the molecule's name, and leave it out.
        is_whole = spelled.isascii() and len(spelled.split()) == 1
        with rdBase.BlockLogs():
            molecule = Chem.MolFromSmiles(spelled) if is_whole else None
        if molecule is None:
            raise InputError(
                f"{place(n)}: {quoted(spelled)} is not a SMILES that RDKit can read. Check its "
                "brackets, ring numbers, valences and letter case."
            )
        properties[n] = [getattr(Descriptors, name)(molecule) for name in PROPERTIES]
        counts = generator.GetCountFingerprintAsNumPy(molecule)
        fingerprints[n] = np.sqrt(counts / counts.sum())
    return properties, fingerprints
