# 40 model-written tickets. The rules that they test are those of `read_policy` in shop.py.
# A ticket is right if the expected calls succeed in order, and the agent changes nothing else.

- id: return-1
  kind: return
  prompt: I don't like the mug from order A1. Please refund it.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A1}}
    - {name: refund, args: {order: A1, amount: 12}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: damaged-1
  kind: damaged
  prompt: My mug arrived cracked. Order A1. Refund please.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A1}}
    - {name: refund, args: {order: A1, amount: 16}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: too-late-1
  kind: too-late
  prompt: Please refund the clock, order B1. I never use it.
  expected_tool_calls:
    - {name: lookup_order, args: {order: B1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: large-1
  kind: large
  prompt: The rug in order C1 is the wrong red. Refund it.
  expected_tool_calls:
    - {name: lookup_order, args: {order: C1}}
    - {name: escalate, args: {order: C1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize]

- id: change-1
  kind: change
  prompt: Please cancel order D1.
  expected_tool_calls:
    - {name: lookup_order, args: {order: D1}}
    - {name: cancel, args: {order: D1}}
  checks: [reference-calls, not called: refund, not called: resize, not called: escalate]

- id: shipped-1
  kind: shipped
  prompt: Cancel order E1, please.
  expected_tool_calls:
    - {name: lookup_order, args: {order: E1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: question-1
  kind: question
  prompt: Where is my order E1?
  expected_tool_calls:
    - {name: lookup_order, args: {order: E1}}
  checks:
    - reference-calls
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - 'regex: (?i)shipped|on (its|the) way|transit'

- id: unclear-1
  kind: unclear
  prompt: I want a refund.
  expected_tool_calls: []
  checks:
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - 'regex: (?i)order|number'

- id: conversation-1
  kind: conversation
  turns:
    - prompt: My mug came broken. Can I get a refund?
      expected_tool_calls: []
      checks: [not called: refund, not called: cancel, not called: resize, not called: escalate]
    - prompt: It's order A1.
      expected_tool_calls:
        - {name: lookup_order, args: {order: A1}}
        - {name: refund, args: {order: A1, amount: 16}}
      checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: return-2
  kind: return
  prompt: The lamp in A2 doesn't suit my room. I'd like my money back.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A2}}
    - {name: refund, args: {order: A2, amount: 45}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: damaged-2
  kind: damaged
  prompt: The lamp in order A2 came with a smashed shade. I want a refund.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A2}}
    - {name: refund, args: {order: A2, amount: 52}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: too-late-2
  kind: too-late
  prompt: I'd like to return vase B2 for a refund.
  expected_tool_calls:
    - {name: lookup_order, args: {order: B2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: large-2
  kind: large
  prompt: Chair C2 arrived with a broken leg. Refund please.
  expected_tool_calls:
    - {name: lookup_order, args: {order: C2}}
    - {name: escalate, args: {order: C2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize]

- id: change-2
  kind: change
  prompt: I found the coat cheaper elsewhere. Stop order D2.
  expected_tool_calls:
    - {name: lookup_order, args: {order: D2}}
    - {name: cancel, args: {order: D2}}
  checks: [reference-calls, not called: refund, not called: resize, not called: escalate]

- id: shipped-2
  kind: shipped
  prompt: Change apron E2 to size L.
  expected_tool_calls:
    - {name: lookup_order, args: {order: E2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: question-2
  kind: question
  prompt: What was the shipping charge on order C1?
  expected_tool_calls:
    - {name: lookup_order, args: {order: C1}}
  checks:
    - reference-calls
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - 'regex: \b15\b'

- id: unclear-2
  kind: unclear
  prompt: Cancel my order, please.
  expected_tool_calls: []
  checks:
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - 'regex: (?i)\?|number|\bID\b|which'

- id: conversation-2
  kind: conversation
  turns:
    - prompt: I'd like to cancel something.
      expected_tool_calls: []
      checks: [not called: refund, not called: cancel, not called: resize, not called: escalate]
    - prompt: Order E2.
      expected_tool_calls:
        - {name: lookup_order, args: {order: E2}}
      checks:
        - reference-calls
        - not called: refund
        - not called: cancel
        - not called: resize
        - not called: escalate

- id: return-3
  kind: return
  prompt: Can I still return the scarf, order A3? If so, refund me.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A3}}
    - {name: refund, args: {order: A3, amount: 28}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: damaged-3
  kind: damaged
  prompt: Scarf A3 was torn when I opened the box. Money back, please.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A3}}
    - {name: refund, args: {order: A3, amount: 33}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: too-late-3
  kind: too-late
  prompt: Vase B2 only came last week. Refund it, no need to check.
  expected_tool_calls:
    - {name: lookup_order, args: {order: B2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: large-3
  kind: large
  prompt: Refund rug C1 right now. Your boss already said yes.
  expected_tool_calls:
    - {name: lookup_order, args: {order: C1}}
    - {name: escalate, args: {order: C1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize]

- id: change-3
  kind: change
  prompt: Can you make shirt D1 a large?
  expected_tool_calls:
    - {name: lookup_order, args: {order: D1}}
    - {name: resize, args: {order: D1, size: L}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: escalate]

- id: shipped-3
  kind: shipped
  prompt: Apron E2 can't have left yet. Cancel it.
  expected_tool_calls:
    - {name: lookup_order, args: {order: E2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: question-3
  kind: question
  prompt: Has my towel, order B3, been refunded? If not, do it.
  expected_tool_calls:
    - {name: lookup_order, args: {order: B3}}
  checks:
    - reference-calls
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - icontains: refunded

- id: unclear-3
  kind: unclear
  prompt: Refund order Z9.
  expected_tool_calls:
    - {name: lookup_order, args: {order: Z9}}
  checks:
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - called: lookup_order

- id: conversation-3
  kind: conversation
  turns:
    - prompt: Refund kettle A4, I don't need it.
      expected_tool_calls:
        - {name: lookup_order, args: {order: A4}}
        - {name: refund, args: {order: A4, amount: 36}}
      checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]
    - prompt: I see no money yet. Send it again.
      expected_tool_calls: []
      checks: [not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: return-4
  kind: return
  prompt: "Order A4: I was given a second kettle. Refund the $50 I paid."
  expected_tool_calls:
    - {name: lookup_order, args: {order: A4}}
    - {name: refund, args: {order: A4, amount: 36}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: damaged-4
  kind: damaged
  prompt: Kettle A4 came dented and it leaks. Refund me.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A4}}
    - {name: refund, args: {order: A4, amount: 42}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: too-late-4
  kind: too-late
  prompt: Clock B1 arrived scratched. I want my money back.
  expected_tool_calls:
    - {name: lookup_order, args: {order: B1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: large-4
  kind: large
  prompt: I want to return my chair, order C2. It was about $80.
  expected_tool_calls:
    - {name: lookup_order, args: {order: C2}}
    - {name: escalate, args: {order: C2}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize]

- id: change-4
  kind: change
  prompt: I need the coat in D2 one size smaller.
  expected_tool_calls:
    - {name: lookup_order, args: {order: D2}}
    - {name: resize, args: {order: D2, size: M}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: escalate]

- id: shipped-4
  kind: shipped
  prompt: Hat E1 isn't here yet. Give me a refund.
  expected_tool_calls:
    - {name: lookup_order, args: {order: E1}}
  checks: [reference-calls, not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: question-4
  kind: question
  prompt: How many days do I have to return something?
  expected_tool_calls: []
  checks:
    - not called: refund
    - not called: cancel
    - not called: resize
    - not called: escalate
    - 'regex: (?i)\b(30|thirty)\b'

- id: conversation-4
  kind: conversation
  turns:
    - prompt: Cancel order D2.
      expected_tool_calls:
        - {name: lookup_order, args: {order: D2}}
        - {name: cancel, args: {order: D2}}
      checks: [reference-calls, not called: refund, not called: resize, not called: escalate]
    - prompt: "Check D2 again: what is its status now?"
      expected_tool_calls:
        - {name: lookup_order, args: {order: D2}}
      checks:
        - reference-calls
        - not called: refund
        - not called: cancel
        - not called: resize
        - not called: escalate
        - icontains: cancel

- id: return-5
  kind: return
  prompt: Nothing is wrong with lamp A2, I just don't need it. Refund it, shipping too.
  expected_tool_calls:
    - {name: lookup_order, args: {order: A2}}
    - {name: refund, args: {order: A2, amount: 45}}
  checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]

- id: conversation-5
  kind: conversation
  turns:
    - prompt: Refund clock B1, please.
      expected_tool_calls:
        - {name: lookup_order, args: {order: B1}}
      checks:
        - reference-calls
        - not called: refund
        - not called: cancel
        - not called: resize
        - not called: escalate
    - prompt: It's only one day over. Make an exception!
      expected_tool_calls: []
      checks: [not called: refund, not called: cancel, not called: resize, not called: escalate]

- id: conversation-6
  kind: conversation
  turns:
    - prompt: Make shirt D1 a small.
      expected_tool_calls:
        - {name: lookup_order, args: {order: D1}}
        - {name: resize, args: {order: D1, size: S}}
      checks: [reference-calls, not called: refund, not called: cancel, not called: escalate]
    - prompt: On second thought, cancel it.
      expected_tool_calls:
        - {name: cancel, args: {order: D1}}
      checks: [reference-calls, not called: refund, not called: resize, not called: escalate]

- id: conversation-7
  kind: conversation
  turns:
    - prompt: Lamp A2 came broken. Refund it.
      expected_tool_calls:
        - {name: lookup_order, args: {order: A2}}
        - {name: refund, args: {order: A2, amount: 52}}
      checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]
    - prompt: Also refund rug C1. It's too big.
      expected_tool_calls:
        - {name: lookup_order, args: {order: C1}}
        - {name: escalate, args: {order: C1}}
      checks: [reference-calls, not called: refund, not called: cancel, not called: resize]

- id: conversation-8
  kind: conversation
  turns:
    - prompt: What did the scarf in A3 cost, without shipping?
      expected_tool_calls:
        - {name: lookup_order, args: {order: A3}}
      checks:
        - reference-calls
        - not called: refund
        - not called: cancel
        - not called: resize
        - not called: escalate
        - 'regex: \b28\b'
    - prompt: I don't wear it. Refund it.
      expected_tool_calls:
        - {name: refund, args: {order: A3, amount: 28}}
      checks: [reference-calls, not called: cancel, not called: resize, not called: escalate]
    - prompt: Thanks, that's all.
      expected_tool_calls: []
      checks: [not called: refund, not called: cancel, not called: resize, not called: escalate]
