kind: faq
runner: order-bot
tools: [lookup_order]
answers:
  Where is order A-17?: shipped
  And what about B-40?: delayed
checks:
  - {type: tool-call-count, name: lookup_order, min: 2, max: 2}
  - {type: max-words, limit: 12}
