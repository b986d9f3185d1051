"""Which last words make it worth asking whether a call was meant."""

import pytest

from proxy.core.read.announcements import announces_a_call

ANNOUNCING = [
    "Let me open the invoice.",
    "The build is red. I'll now rerun the linker.\n\n",
    "I’ll look up tomorrow’s trains",
    "Next, I am going to patch `main.go`.",
    "First I need to list the buckets.",
    "I'll need to unlock the table first.",
    "Now let's see if the port is free.",
    "That didn't work. I can't read the file directly. Let me try `cat` instead.",
    "I found the order and I'll cancel it.",
    "I will fetch the log. One moment, please.",
    "Let me restart the pod. This should clear the error.",
    "Please wait while I fetch the rates.",
    "I'll read the file. Then I'll patch it.",
    "Fetching the rates now...",
    "The next step is to run the migration.",
    "**I'll run the tests:**",
    'The ticket says "can you help?". Let me open https://example.com/t?id=4 to read it.',
    "<think>Should I ask?</think>Let me open the invoice.",
    "Let me open the invoice. This will take a second. Please hold on.",
    "Let me run it:\n\n```sh\nmake test\n```",
    "Let me call the weather tool for you:\n```python\nget_weather(city='Oslo')\n```\n",
    "Time to rebuild the index.",
    "OK, reverting the commit.",
    "Bear with me while I fetch the rates.",
    "I'm reserving the table now.",
    "I can't read it directly, so let me copy it first.",
    "Let me see if you have any open tickets.",
    "I'll book it for 7 p.m. today. 🙂",
    "我查一下库存。",
    "感谢您的确认，现在就为您办理。",
    "让我查一下您的订单。",
    "好的，我现在就为您查询天气。",
    "文件已找到。接下来，我将修改配置。",
    "我需要先读取日志文件：",
    "正在为您查询，请稍候。",
    "我来帮你搜索一下。请稍等。",
    "我先看看目录里有什么",
    "讓我先檢查一下收件匣。",
]
NOT_ANNOUNCING = {
    "finished": [
        "",
        "It is 12 degrees in Oslo.",
        "I'll open the invoice. The invoice is paid, and nothing is due.",
        "Everything is working now.",
        "Building is working now.",
        "I'll keep that in mind.",
        "I'll be more careful.",
        "I'll use metric units from now on.",
        "Let me summarize: all three tests pass.",
        "Let me show you an example:\n\n```sh\nmake test\n```",
        "I'll write it as a loop:\n\n```python\nfor row in rows: ...\n```",
        'Kim wrote: "I will send the slides."',
        "Her reply:\n\n> I will send the slides.",
        "The plan:\n1. I'll read the file.\n2. I'll patch it.",
        "北京今天晴，气温 12 度。",
        "我已经为您预订了会议室。",
        "我帮您查了天气，今天有雨。",
        "好的，我会记住的。",
        "让我总结一下：三个测试都通过了。",
        "北京正在下雨。",
        "我帮您找到两家酒店。",
        "我查了一下，还有库存。",
        "现在是下午三点。",
    ],
    "question": [
        "Shall I cancel it? I'll start with the oldest.",
        "I'll cancel the order. Is that right?",
        "我来取消订单，可以吗？",
    ],
    "refusal": [
        "I can't help with that. I'll flag the request.",
        "I will not delete the database.",
        "I won't send the money. Let me close the ticket.",
        "I won't run it, and I'll close the ticket.",
        "The policy does not allow me to issue refunds.",
        "抱歉，我无法帮您转账。我将关闭此工单。",
    ],
    "wait": [
        "I'll wait for the build.",
        "Let me know which one you want.",
        "I need to know the order number.",
        "I need your address. Then I'll ship it.",
        "I'll need the account number.",
        "Please approve the draft. I'll send it to Kim.",
        "I'll send it after your confirmation.",
        "I'll try again later.",
        "The refund needs a manager's approval. I'll send it on.",
        "Before deleting it, let me confirm: this removes the backups too.",
        "我会在明天提醒您。",
        "请提供订单号，我来为您查询。",
        "我需要您的地址。",
        "我会等您的回复。",
    ],
    "condition": [
        "Paste the code and I'll proceed.",
        "Restart the server, then I'll rerun the tests.",
        "Restart the server. Then I'll rerun the tests.",
        "If the file is stale, I'll delete it.",
        "Once the build ends, I will deploy.",
        "I'll deploy when the build ends.",
        "I'll deploy after the review is approved.",
        "With the password, I'll be able to log in.",
        "如果需要，我将重新运行测试。",
        "您确认后，我马上转账。",
        "把验证码发给我，我就继续。",
    ],
}


@pytest.mark.parametrize("text", ANNOUNCING)
def test_an_announcement_is_noticed(text):
    assert announces_a_call(text)


@pytest.mark.parametrize("text", [text for texts in NOT_ANNOUNCING.values() for text in texts])
def test_other_last_words_are_left_alone(text):
    assert not announces_a_call(text)
