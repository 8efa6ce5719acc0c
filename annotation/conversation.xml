<View style="max-width: 900px; margin: 0 auto">
  <HyperText name="panel" value="$panel" valueType="text" inline="true" selectionEnabled="false"/>
  <Choices name="family" toName="panel" choice="single" showInline="true" required="true" requiredMessage="Choose the conversation's class.">
    <Choice value="Static spatial" alias="static_spatial"/>
    <Choice value="Temporal causal" alias="temporal_causal"/>
    <Choice value="Hybrid" alias="hybrid"/>
    <Choice value="Unusable" alias="unusable"/>
  </Choices>
  <Repeater on="$turns" indexFlag="{i}">
    <View style="border-top: 1px solid #999; margin-top: 16px; padding-top: 8px">
      <HyperText name="request_{i}" value="$turns[{i}].request" valueType="text" inline="true" selectionEnabled="false"/>
      <Repeater on="$turns[{i}].given" indexFlag="{j}">
        <Image name="given_{i}_{j}" value="$turns[{i}].given[{j}].url" maxWidth="420px" maxHeight="320px" zoom="false"/>
      </Repeater>
      <HyperText name="reply_{i}" value="$turns[{i}].reply" valueType="text" inline="true" selectionEnabled="false"/>
      <Repeater on="$turns[{i}].returned" indexFlag="{j}">
        <Image name="returned_{i}_{j}" value="$turns[{i}].returned[{j}].url" maxWidth="420px" maxHeight="320px" zoom="false"/>
      </Repeater>
      <Choices name="right_{i}" toName="panel" choice="multiple">
        <Choice value="The logged reply is right" alias="right"/>
      </Choices>
      <Choices name="needs_{i}" toName="panel" value="$turns[{i}].needs" choice="multiple" showInline="true"/>
      <TextArea name="gold_{i}" toName="panel" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="Text replies: the right answers, one on each line"/>
      <TextArea name="rubric_{i}" toName="panel" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="Pictures and long replies: what a right reply must do, one point on each line"/>
    </View>
  </Repeater>
</View>
