// Labelled lines and blocks on a plot. Each function here makes an `overlay` for `plot`.

export const ROW_PX = 14;

const px = (cssPixels) => cssPixels * devicePixelRatio;

/**
 * Upright lines, each `{ at, label, color, dash, rows }`. The label goes above the plot, in the first of its
 * `rows` that has room; where none has, zooming in brings it out.
 */
export function uprights(marks) {
  return drawing((ctx, chart, pen) => {
    const { left, top, width, height } = chart.bbox;
    const taken = [];
    ctx.textAlign = "center";
    for (const { at, label, color = "muted", dash = [4, 3], rows = [0, 1] } of marks) {
      const x = chart.valToPos(at, "x", true);
      if (x < left || x > left + width) continue;
      line(ctx, pen.color(color), dash, [x, top - px(2)], [x, top + height]);
      const half = ctx.measureText(label).width / 2 + px(2);
      const covered = taken.filter((other) => Math.abs(other.x - x) < other.half + half);
      const row = rows.find((row) => covered.every((other) => other.row !== row));
      if (row === undefined) continue;
      taken.push({ row, x, half });
      ctx.fillText(label, Math.min(x, ctx.canvas.width - half), top - px(3 + row * ROW_PX));
    }
  });
}

/** Level lines, each `{ at, label, color, dash }`, with the label above the line. */
export function levels(marks) {
  return drawing((ctx, chart, pen) => {
    const { left, top, width, height } = chart.bbox;
    let lastY = Infinity;
    ctx.textAlign = "left";
    for (const { at, label, color = "muted", dash = [4, 3] } of marks) {
      const y = chart.valToPos(at, "y", true);
      if (y < top || y > top + height) continue;
      line(ctx, pen.color(color), dash, [left, y], [left + width, y]);
      if (Math.abs(lastY - y) >= px(ROW_PX - 2)) ctx.fillText(label, left + px(4), (lastY = y) - px(1));
    }
  });
}

/** Blocks in lanes, each `{ from, to, lane, color }`. However short, one stays wide enough to see. */
export function blocks(spans) {
  return drawing((ctx, chart, pen) => {
    const { left, top, width, height } = chart.bbox;
    ctx.beginPath();
    ctx.rect(left, top, width, height);
    ctx.clip();
    for (const { from, to, lane, color } of spans) {
      const [start, end] = [from, to].map((at) => Math.round(chart.valToPos(at, "x", true)));
      ctx.fillStyle = pen.color(color);
      ctx.fillRect(start, chart.valToPos(-lane, "y", true) - px(7), Math.max(end - start, px(2)), px(14));
    }
  });
}

function drawing(draw) {
  return (chart, pen) => {
    chart.ctx.save();
    Object.assign(chart.ctx, { font: pen.font, textBaseline: "bottom", lineWidth: px(1) });
    draw(chart.ctx, chart, pen);
    chart.ctx.restore();
  };
}

function line(ctx, color, dash, from, to) {
  ctx.strokeStyle = ctx.fillStyle = color;
  ctx.setLineDash(dash.map(px));
  ctx.beginPath();
  ctx.moveTo(...from.map((at) => Math.round(at) + 0.5));
  ctx.lineTo(...to.map((at) => Math.round(at) + 0.5));
  ctx.stroke();
}
