"""Generated tables with what businesses have: ids, free text, dates and counts."""

from datetime import time

import numpy as np

SCRIPTS = {
    "latin": (
        "refund broken late",
        "thanks perfect lovely",
        "the my order was today parcel it",
        " ",
    ),
    "cyrillic": ("Возврат сломан поздно", "спасибо отлично", "мой заказ был вчера посылка", " "),
    "chinese": ("退款 损坏 太慢", "谢谢 完美 喜欢", "我的 订单 今天 包裹 已经 收到", ""),
    "thai": ("คืนเงิน เสีย ช้า", "ขอบคุณ ดีมาก ชอบ", "ของ ฉัน วันนี้ พัสดุ ได้รับ", ""),
}


def reviews(rows, seed=0, script="latin", angry_words=None):
    """One word among a dozen decides `y`."""
    rng = np.random.default_rng(seed)
    angry, happy, filler, space = SCRIPTS[script]
    y = rng.choice(["angry", "happy"], rows)
    telling = {"angry": (angry_words or angry).split(), "happy": happy.split()}
    words = ([*rng.choice(filler.split(), 11), rng.choice(telling[label])] for label in y)
    return {"review": [space.join(rng.permutation(each)) for each in words], "y": y}


def effects(levels):
    return np.random.default_rng(99).normal(0, 20, levels)


def visits(rows, seed=0, levels=300, first=0, form=int):
    """`y` depends on who visits, and the ids' order means nothing."""
    rng = np.random.default_rng(seed)
    user, x = rng.integers(first, first + levels, rows), rng.normal(size=rows).round(3)
    y = 200 + effects(first + levels)[user] + 5 * x + rng.normal(0, 2, rows)
    return {"user": [form(10_000 + at) for at in user.tolist()], "x": x, "y": y.round(2)}


def daily_sales(days, seed=0, shops=8):
    """Low at weekends, and lower still on 25 December."""
    rng = np.random.default_rng(seed)
    dates = np.repeat(np.datetime64("2019-01-01") + np.arange(days), shops)
    shut = np.char.endswith(dates.astype(str), "12-25")
    y = np.where(shut, 10, np.where(np.is_busday(dates), 100, 70)) + rng.normal(0, 3, len(dates))
    return {
        "day": dates.astype(str),
        "shop": np.tile([f"s{n}" for n in range(shops)], days),
        "y": y,
    }


def loads(rows, seed=0, form="{:%H:%M}"):
    rng = np.random.default_rng(seed)
    minutes = rng.integers(1440, size=rows)
    y = 50 + 20 * np.sin(minutes / 1440 * 2 * np.pi) + rng.normal(size=rows)
    return {"time": [form.format(time(*divmod(m, 60))) for m in minutes.tolist()], "y": y}
