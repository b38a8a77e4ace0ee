"""Text that must be shown as it was sent, and text that must be spelled out."""

HALF_SPACE = "\u0645\u06cc\u200c\u0631\u0648\u0645"
FULL_WIDTH = "\u691c\u7d22\u3000one"
FAMILY = "\U0001f469\u200d\U0001f469\u200d\U0001f467"

AS_SENT = [
    HALF_SPACE,
    FULL_WIDTH,
    FAMILY,
    "PDF\u200c\u0647\u0627",  # a Persian suffix on a Latin word
    "\u0d05\u0d35\u0d28\u0d4d\u200d",  # Malayalam ends a word with a joiner
    "\u2764\ufe0f\u200d\U0001f525",
    "\U0001fa77",  # newer than Python 3.11
    "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
]
SPELLED_OUT = {
    "h\u200cMax": r"h\u200cMax",
    "\u200d": r"\u200d",
    "\u0645\u200c\u200c\u200c\u0631": "\u0645\u200c\\u200c\u200c\u0631",
    "\u0645\u202e\u0631\u2066\u200f": "\u0645\\u202e\u0631\\u2066\\u200f",
    "a\x1b[2J\x9b\x07\x7f\r\n\t": r"a\x1b[2J\x9b\x07\x7f\r\n\t",
    "a\xa0b\u200b\ufeff\u2028": r"a\xa0b\u200b\ufeff\u2028",
    "\U0001f3f4\U000e0041": "\U0001f3f4\\U000e0041",
}
