"""This process's counters. They are updated once a batch, so that they cost a call almost nothing."""

from prometheus_client import Counter, Histogram

ANSWERS = Counter(
    "zhangfang_answers", "Answers of the gateway's routes; each call of a batch counts", ["work", "status"]
)
BATCH_SIZE = Histogram(
    "zhangfang_batch_size", "Requests handled together", ["work"], buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
)
LATENCY = Histogram(
    "zhangfang_latency_seconds",
    "From arrival to answer, for the request of each batch that waited longest",
    ["work"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10),
)
OVERDRAW_YUAN = Counter("zhangfang_overdraw_yuan", "What was due but could not be charged")
