import unittest

from praisonai_native import Denied, Outcome, Scope
from support import Case


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def asks_for(call_id):
    call = {"id": call_id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    return said("assistant", None, tool_calls=[call])


class Conversations(Case):
    def test_a_prompt_passes_once_and_its_edit_is_resent(self):
        plugins = self.manager()
        prompts, answers = self.observe(plugins, "before_agent"), self.observe(plugins, "after_agent")
        plugins.hook("user_prompt_submit", role="editor", name="a")(
            lambda it: it.set(added_context=["Be brief."])
        )
        messages = [said("user", "Hi")]
        plugins.admit_model(messages).finish(
            tool_calls=asks_for("1")["tool_calls"], usage={"total_tokens": 2}
        )
        messages += [asks_for("1"), said("tool", "x", tool_call_id="1")]
        with plugins.admit_model(messages) as call:
            self.assertEqual(call.messages, [said("user", "Hi\n\nBe brief."), *messages[1:]])
            call.finish("Hello", usage={"total_tokens": 3})
        self.assertEqual((len(prompts), messages[0]["content"]), (1, "Hi"))
        seen = [(it.response, it.tools_used, it.usage["total_tokens"]) for it in answers]
        self.assertEqual(seen, [("Hello", ["look"], 5)])

    def test_a_result_passes_once_whoever_ran_the_tool(self):
        plugins = self.manager()
        results = self.observe(plugins, "after_tool")
        plugins.hook("after_tool", role="editor", name="a")(
            lambda it: it.set(tool_output=it.tool_output + "!")
        )
        own = plugins.admit_tool("look", {}, call_id="1").finish("own").text
        messages = [said("user", "Hi"), asks_for("1"), said("tool", own, tool_call_id="1")]
        messages += [asks_for("2"), said("tool", "hosted", tool_call_id="2")]
        for _ in range(2):
            sent = plugins.admit_model(messages).messages
            self.assertEqual([sent[2]["content"], sent[4]["content"]], ["own!", "hosted!"])
        self.assertEqual([it.call_id for it in results], ["1", "2"])
        with Scope(session_id="other"):
            self.assertFalse(plugins.admit_model(messages, judge_results=False).edited)

    def test_a_refused_prompt_does_not_end_the_conversation(self):
        plugins = self.manager()
        plugins.hook("before_agent", name="a")(lambda it: Outcome.deny("no") if "bad" in it.prompt else None)
        self.assertRaises(Denied, plugins.admit_model, [said("user", "bad")])
        sent = plugins.admit_model([said("user", "bad"), said("user", "good")]).messages
        self.assertEqual((sent[0]["content"][:22], sent[1]["content"]), ("[A message is withheld", "good"))

    def test_untouched_messages_are_the_same_objects_wherever_they_move(self):
        plugins, attachment = self.manager(), object()

        @plugins.hook("before_llm", role="editor")
        def prepend(event):
            first, second = event.messages
            return event.set(messages=[said("system", "Rules"), first, {**second, "content": "edited"}])

        messages = [said("user", "one"), said("user", "two", attachment=attachment)]
        sent = plugins.admit_model(messages).messages
        self.assertIs(sent[1], messages[0])
        self.assertEqual(sent[2], said("user", "edited", attachment=attachment))
        self.assertRaisesRegex(ValueError, "message 0 has no 'role'", plugins.admit_model, ["Hi"])

    async def test_private_data_leaves_neither_in_a_request_nor_in_a_stream(self):
        self.configure(enabled=["pii_guardrail"])
        async with await self.manager().aadmit_model([said("user", "I am ann@example.com")]) as call:
            label = call.messages[-1]["content"].split()[2]
            shown = [await call.apiece(piece) for piece in ["Write to ann@exa", "mple.com now"]]
            answer = await call.afinish()
        self.assertRegex(label, r"^\[EMAIL_")
        self.assertEqual(("".join(shown) + answer.unsent, answer.text), (f"Write to {label} now",) * 2)
        self.assertNotEqual("".join(shown), "")

    def test_text_is_held_for_a_guard_of_the_whole_answer(self):
        plugins = self.manager()
        plugins.hook("after_agent", role="editor", name="a")(
            lambda it: it.set(response="B", follow_up="More")
        )
        call = plugins.admit_model([said("user", "Hi")])
        self.assertEqual((call.holding, call.piece("A")), (True, ""))
        answer = call.finish()
        self.assertEqual((answer.unsent, answer.follow_up, answer.edited), ("B", "More", True))

    def test_an_editor_answers_and_withdraws_tools(self):
        plugins = self.manager()
        plugins.hook("before_llm", role="editor", name="a")(lambda _: Outcome.answer("Cached"))
        plugins.hook("before_tool_definitions", role="editor", name="b")(
            lambda it: it.set(tools=it.tools[1:])
        )
        call = plugins.admit_model([said("user", "Hi")], tools=[{"name": "x"}, {"name": "y"}])
        self.assertEqual((call.answered, call.tools, call.finish().text), (True, [{"name": "y"}], "Cached"))

    def test_observers_see_a_request_and_its_run_end(self):
        plugins = self.manager()
        requests, runs = self.observe(plugins, "after_llm"), self.observe(plugins, "after_agent")
        with self.assertRaises(OSError), plugins.admit_model([said("user", "one")]):
            raise OSError
        plugins.admit_model([said("user", "two")])
        for ends in requests, runs:
            self.assertEqual([end.ending for end in ends], ["failed", "cancelled"])


unittest.main()
