<template>
  <div class="panel">
    <div v-if="panel.image" :class="panel.is_wide ? 'scroll' : 'fit'">
      <img :src="panel.image" :alt="panel.caption">
    </div>
    <div v-if="panel.rows.length" class="scroll">
      <table>
        <thead>
          <tr><th v-for="(heading, column) in panel.headings" :key="column" scope="col">{{ heading }}</th></tr>
        </thead>
        <tbody>
          <tr v-for="(row, index) in panel.rows" :key="index">
            <td v-for="(cell, column) in row" :key="column"><bdi>{{ cell }}</bdi></td>
          </tr>
        </tbody>
      </table>
    </div>
    <p class="note">{{ panel.caption }}</p>
  </div>
</template>
