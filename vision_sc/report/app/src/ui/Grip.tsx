interface Props {
  label: string;
  /** Called with the width that the grip's parent should have. */
  onResize(width: number): void;
  onDblClick?(): void;
}

/** The right edge of its parent, which a drag or the arrow keys move. */
export function Grip({ label, onResize, onDblClick }: Props) {
  const parentOf = (grip: HTMLElement) =>
    (grip.parentElement as HTMLElement).getBoundingClientRect();
  return (
    <button
      type="button"
      class="grip"
      aria-label={label}
      title={label}
      onDblClick={onDblClick}
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={({ currentTarget: grip, pointerId, clientX }) => {
        if (grip.hasPointerCapture(pointerId)) onResize(clientX - parentOf(grip).left);
      }}
      onKeyDown={({ currentTarget: grip, key }) => {
        const step = { ArrowLeft: -40, ArrowRight: 40 }[key];
        if (step) onResize(parentOf(grip).width + step);
      }}
    />
  );
}
