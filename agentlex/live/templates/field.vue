<template>
  <div class="field" :class="{ long: field.text.length > 12 }">
    <label>
      <span>{{ field.label }}</span>
      <input v-if="field.is_checkbox" type="checkbox" v-bind="attributes" v-model="draft"
        true-value="true" false-value="false" @change="commit(draft)">
      <select v-else-if="field.options.length" v-bind="attributes" v-model="draft" @change="commit(draft)">
        <option v-for="option in field.options" :key="option" :value="option">{{ option || "(none)" }}</option>
      </select>
      <input v-else type="text" v-bind="attributes" v-model="draft" spellcheck="false"
        autocapitalize="off" autocomplete="off" @change="commit(draft)">
    </label>
    <input v-if="field.slider" type="range" min="0" :max="field.slider.step_count" :value="position"
      :aria-label="field.label" :disabled="field.is_disabled"
      @input="draft = formatPosition($event.target.value)" @change="commit(draft)">
    <p v-if="field.error" class="error" role="alert">{{ field.error }}</p>
    <p v-else-if="field.hint" class="hint">{{ field.hint }}</p>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ draft: "" }),
  watch: {
    // Also after a refusal, so that the field shows the value that is running.
    field: { handler() { this.draft = this.field.text; }, immediate: true },
  },
  computed: {
    attributes() {
      const { label, is_disabled, error } = this.field;
      return { "aria-label": label, disabled: is_disabled, "aria-invalid": Boolean(error) };
    },
    position() {
      const { low, high, is_log, step_count } = this.field.slider;
      const scale = is_log ? Math.log : Number;
      return Math.round(step_count * (scale(this.draft) - scale(low)) / (scale(high) - scale(low))) || 0;
    },
  },
  methods: {
    formatPosition(position) {
      const { low, high, is_log, step_count } = this.field.slider;
      const share = position / step_count;
      const value = is_log ? low * (high / low) ** share : low + (high - low) * share;
      return String(Math.min(high, Math.max(low, Number(value.toPrecision(is_log ? 3 : 10)))));
    },
  },
};
</script>
