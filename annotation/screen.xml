{# The labeling config, as a Jinja template. `mode` is review, answer (gold hidden) or expert. With `on_facts`, turns are facts. #}
{# {i} is the Repeater's index: Label Studio's usual flag would clash with Jinja's braces. #}
<View className="tl">
  <Style>{% include "screen.css" %}</Style>
  <View className="tl-side">
    <HyperText name="panel" value="$panel" valueType="text" inline="true" selectionEnabled="false" clickableLinks="true"/>
    <HyperText name="help" value="" inline="true" selectionEnabled="false"><p class="tl-muted"><button class="tl-jump" type="button" accesskey="p">Mark what is faulty, confirm at the end of the list (<b>0</b>), and press <b>Ctrl+Enter</b>. After <b>Alt+P</b>, the arrows scroll and Tab steps through the list.</button></p></HyperText>
  </View>
  <View className="tl-talk">
    <Repeater on="$turns" indexFlag="{i}">
      <View className="tl-turn">
        <HyperText name="turn_{i}" value="$turns[{i}].html" valueType="text" inline="true" selectionEnabled="false" clickableLinks="true"/>
        {% if mode == "answer" %}
        <Repeater on="$turns[{i}].one" indexFlag="{j}">
          <Choices name="pick_{i}" toName="panel" value="$turns[{i}].letters" choice="single" showInline="true" required="true" requiredMessage="Answer every question; guess if you must."/>
        </Repeater>
        <Repeater on="$turns[{i}].several" indexFlag="{j}">
          <Choices name="picks_{i}" toName="panel" value="$turns[{i}].letters" choice="multiple" showInline="true" required="true" requiredMessage="Answer every question; guess if you must."/>
        </Repeater>
        <Repeater on="$turns[{i}].open" indexFlag="{j}">
          <TextArea name="reply_{i}" toName="panel" placeholder="Your answer, in a word or two" maxSubmissions="1" editable="true" required="true" requiredMessage="Answer every question; guess if you must."/>
        </Repeater>
        {% endif %}
        <View className="tl-verdict">
          <Choices name="verdict_{i}" toName="panel" value="$turns[{i}].verdicts" choice="single" showInline="true"/>
        </View>
        {% if mode == "expert" and not on_facts %}
        <TextArea name="wording_{i}" toName="panel" placeholder="New wording of this prompt, with the same meaning" maxSubmissions="1" editable="true"/>
        {% endif %}
      </View>
    </Repeater>
    <View className="tl-done">
      <Choices name="done" toName="panel" value="$confirm" choice="single" showInline="true" required="true" requiredMessage="Read to the end of the list, and confirm there what you did not mark."/>
    </View>
    <HyperText name="boxes" value="" inline="true" selectionEnabled="false"><p class="tl-muted"><button class="tl-jump" type="button" accesskey="o">{{ "The facts behind this item" if mode == "expert" else "Optional" }} (<b>Alt+O</b> and Tab to enter, <b>Alt+P</b> to leave)</button></p></HyperText>
    {% if mode == "expert" %}
    <Repeater on="$facts" indexFlag="{i}">
      <View className="tl-fact">
        <HyperText name="statement_{i}" value="$facts[{i}].html" valueType="text" inline="true" selectionEnabled="false"/>
        <TextArea name="fact_{i}" toName="panel" placeholder="If untrue: the right word, or no" maxSubmissions="1" editable="true"/>
      </View>
    </Repeater>
    <Repeater on="$canvas" indexFlag="{i}">
      <View className="tl-canvas">
        <HyperText name="drawing_{i}" value="" inline="true" selectionEnabled="false"><p class="tl-muted">A wrong box, or a missed object: choose which, and drag over it. Backspace deletes the selected box.</p></HyperText>
        <RectangleLabels name="box_{i}" toName="photo_{i}" value="$canvas[{i}].labels" canRotate="false" opacity="0.1" strokeWidth="2"/>
        <Image name="photo_{i}" value="$canvas[{i}].url" maxWidth="560px" maxHeight="480px" zoom="false" zoomControl="false"/>
      </View>
    </Repeater>
    {% else %}
    <TextArea name="correction" toName="panel" placeholder="Correction, for the expert: the right answer, label or wording" maxSubmissions="1" editable="true"/>
    {% endif %}
    <TextArea name="note" toName="panel" placeholder="Note" maxSubmissions="1" editable="true"/>
  </View>
</View>
