"""Finds clusters in a sample of posts, and assigns posts to the nearest one."""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hubbub.analytics.themes.features import Matrix, compute_centroid_cosines, compute_cosines

MAX_CLUSTERS = 18  # some are merged or dropped
MIN_CLUSTER_SIZE = 5
MIN_CLUSTER_SHARE = 0.01
# The mean cosine of a cluster's posts to its centroid. Below it, the posts share no subject.
MIN_COHERENCE = 0.25
# Two centroids with a higher cosine are the same subject.
MAX_DISTINCT_COSINE = 0.85
# A post with a lower cosine to its nearest centroid is unassigned.
MIN_MEMBER_COSINE = 0.15
UNASSIGNED = -1


class Cluster(NamedTuple):
    centroid: Matrix
    member_indexes: NDArray[np.intp]


def find_clusters(vectors: csr_array) -> list[Cluster]:
    """Return the coherent, mutually distinct k-means clusters of `vectors`, largest first."""
    from sklearn.cluster import KMeans  # slow to import, and assignment does not need it

    rows = np.flatnonzero(np.diff(vectors.indptr))
    min_size = max(MIN_CLUSTER_SIZE, MIN_CLUSTER_SHARE * len(rows))
    if len(rows) < min_size:
        return []
    # k-means warns if it gets fewer distinct points than clusters.
    projection = vectors[rows] @ np.random.default_rng(0).random(vectors.shape[1])
    distinct_count = len(np.unique(projection.round(4)))
    cluster_count = min(MAX_CLUSTERS, ceil(sqrt(len(rows) / 2)), distinct_count)
    labels = KMeans(cluster_count, n_init=4, random_state=0).fit_predict(vectors[rows])
    groups = sorted((rows[labels == label] for label in np.unique(labels)), key=len, reverse=True)

    clusters: list[Cluster] = []
    for members in groups:
        cluster = _build_cluster(vectors, members)
        if np.linalg.norm(cluster.centroid) < MIN_COHERENCE:
            continue
        centroids = np.array([other.centroid for other in clusters])
        if (index := find_same_subject(cluster.centroid, centroids, MAX_DISTINCT_COSINE)) is None:
            clusters.append(cluster)
        else:
            merged = np.concatenate([clusters[index].member_indexes, members])
            clusters[index] = _build_cluster(vectors, merged)
    large = (cluster for cluster in clusters if len(cluster.member_indexes) >= min_size)
    return sorted(large, key=lambda cluster: -len(cluster.member_indexes))


def find_same_subject(centroid: Matrix, centroids: Matrix, min_cosine: float) -> int | None:
    """Return the index of the row of `centroids` nearest to `centroid`, if above `min_cosine`."""
    if not len(centroids):
        return None
    [cosines] = compute_centroid_cosines(centroid[None], centroids)
    return int(cosines.argmax()) if cosines.max() > min_cosine else None


def assign_clusters(vectors: csr_array, centroids: Matrix) -> tuple[NDArray[np.intp], Matrix]:
    """Return each row's nearest centroid, or UNASSIGNED, and its cosine to it."""
    if not len(centroids):
        return np.full(vectors.shape[0], UNASSIGNED), np.zeros(vectors.shape[0], np.float32)
    cosines = compute_cosines(vectors, centroids)
    similarities = cosines.max(axis=1)
    nearest = np.where(similarities < MIN_MEMBER_COSINE, UNASSIGNED, cosines.argmax(axis=1))
    return nearest, similarities


def _build_cluster(vectors: csr_array, member_indexes: NDArray[np.intp]) -> Cluster:
    return Cluster(np.asarray(vectors[member_indexes].mean(axis=0), np.float32), member_indexes)
