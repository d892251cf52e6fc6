"""MNE's extended Infomax, with each column as an EEG channel."""

import mne

mne.set_log_level("ERROR")
CONVENTIONS = {"ica": {"tails": "any"}}  # its docs promise light tails too


def ica(X, k, seed=None):
    if k == 1 or len(X) < X.shape[1]:
        raise NotImplementedError("it needs two components, and as many rows as columns")
    raw = mne.io.RawArray(X.T.astype(float), mne.create_info(X.shape[1], 100.0, "eeg"))
    model = mne.preprocessing.ICA(k, method="infomax", fit_params={"extended": True}, random_state=seed)
    model.fit(raw)
    unmixing = model.unmixing_matrix_ @ model.pca_components_[:k] / model.pre_whitener_.T
    return {
        "sources": model.get_sources(raw).get_data().T,
        "unmixing": unmixing,
        "mixing": model.get_components() * model.pre_whitener_,
    }
