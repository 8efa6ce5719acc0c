"""BLIP-VQA as a chat model: `turnloom eval --model python:benchmarks.blip_chat:BlipVqa`.

It takes one picture and one question, so it sees the latest of each and no history.
"""

import re

import torch
from transformers import BlipForQuestionAnswering, BlipProcessor

NAME = "Salesforce/blip-vqa-base"


class BlipVqa:
    def __init__(self):
        self.processor = BlipProcessor.from_pretrained(NAME)
        self.model = BlipForQuestionAnswering.from_pretrained(NAME).eval()
        self.seen = None, None

    @torch.inference_mode()
    def reply(self, messages):
        """The option whose words are likeliest on average, or its own answer where there are none."""
        asked = messages[-1]["content"][-1]["text"].rpartition("just made.)\n")[2]
        options = dict(re.findall(r"^([A-Z])\. (.+)$", asked, re.MULTILINE))
        *_, picture = (p["image"] for m in messages for p in m["content"] if p["type"] == "image")
        inputs = self.processor(picture, asked.partition("\nA. ")[0], return_tensors="pt")
        if not options:
            return self.processor.decode(self.model.generate(**inputs)[0], skip_special_tokens=True)
        if self.seen[0] != picture:
            self.seen = picture, self.model.vision_model(inputs.pixel_values)[0]
        question = self.model.text_encoder(inputs.input_ids, encoder_hidden_states=self.seen[1])[0]

        def loss(letter):
            words = self.processor.tokenizer(options[letter], return_tensors="pt").input_ids
            words[:, 0] = self.model.decoder_start_token_id
            return self.model.text_decoder(words, encoder_hidden_states=question, labels=words).loss

        return min(options, key=loss)
