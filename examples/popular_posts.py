"""Find the popular words and links in a feed of posts, such as {"user": "ada", "text": "..."}.

Give it a feed of JSON lines:

    tail -F posts.jsonl | dulynoted stream posts --config examples/popular_posts.py

Or see it work on a few made-up posts:

    python examples/popular_posts.py
"""

import re

import dulynoted

LINK = re.compile(r"https?://\S*[^\s.,;:!?)]")
WORD = re.compile(r"\w+(?:'\w+)?")
COMMON = {"and", "are", "for", "from", "that", "the", "this", "with", "you"}

POSTS = [
    {"user": "user_1", "text": "Redis and Python: https://example.com/redis"},
    {"user": "user_2", "text": "Counting with Redis (https://example.com/redis)."},
    {"user": "user_1", "text": "Python for the win, and Redis too! https://example.org/python"},
]


def links(post):
    return LINK.findall(post.get("text", ""))


def words(post):
    return WORD.findall(LINK.sub("", post.get("text", "")))


def telling(word):
    word = word.casefold()
    return word if len(word) > 2 and word not in COMMON else None


def setup(stream):
    window = {"period": "10m", "precision": "10s"}
    stream.track("popular-words", "popular.timeboxed", field=words, before=telling, **window)
    stream.track("popular-links", "popular.timeboxed", field=links, **window)
    stream.track("authors", "unique.timeboxed", field="user", **window)
    stream.track("posts", "count.alltime")


if __name__ == "__main__":
    posts = dulynoted.stream("example-posts")
    setup(posts)
    posts.push_many(POSTS)
    for name, value in posts.values().items():
        print(f"{name}: {value}")
    posts.delete()
