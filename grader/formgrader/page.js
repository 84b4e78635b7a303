// Runs on Formgrader's page of a submission, which provides jQuery, base_url and formgrader.
(() => {
  const address = `${base_url}/api/submission/${document.currentScript.dataset.submission}`;
  const panel = $("<details id='held' open>").hide().appendTo("body");
  const unsaved = $("<div id='unsaved' role='alert'>").hide().appendTo("body");

  async function showStanding() {
    const { standing } = await (await fetch(address)).json();
    const title = `The grade sheet gets no mark for this submission (${standing.status}).`;
    panel.empty().toggle(standing.is_withheld).append($("<summary>").text(title));
    for (const note of standing.notes) panel.append($("<p>").text(note));
    for (const [part, answer] of Object.entries(standing.earlier_answers)) {
      panel.append($("<p>").text(`The answer to ${part} that was marked:`), $("<pre>").text(answer));
    }
    const links = $(".score.needs_manual_grade").map(
      (_, box) => $("<a>").attr("href", `#${box.id}`).text(`Go to ${box.id}`)[0],
    );
    panel.append($("<p>").append(links));
  }

  // Formgrader would lower a mark to the part's maximum and save that.
  function refuseMarkAboveMaximum(event) {
    if (!event.target.matches(event.type === "click" ? ".mark-graded" : ".score, .extra-credit")) return;
    const box = event.target.closest(".nbgrader_cell").querySelector(".score");
    const most = formgrader.grades.findWhere({ name: box.id }).get("max_score");
    if (Number(box.value) > most) {
      event.stopPropagation();
      unsaved.text(`Not saved: ${box.id} is worth ${most} points. Enter a new mark.`).show();
      box.select();
    }
  }

  // Offline, Formgrader fails on the absent MathJax before it has set up its keyboard shortcuts.
  window.MathJax ??= { Hub: { Startup: { signal: { Interest() {} } } } };

  for (const type of ["click", "change"]) document.addEventListener(type, refuseMarkAboveMaximum, true);
  $(document)
    .ajaxSend(() => unsaved.hide())
    .ajaxError((_, reply) => {
      // A part's row gets a new id whenever marking changes its answer, points or automatic mark.
      const cause = reply.status === 404 ? "this submission has been marked again" : "the request failed";
      unsaved.text(`Not saved: ${cause}. Reload the page.`).show();
    })
    .ajaxStop(() => {
      $(".comment[placeholder*='supports Markdown']").attr("placeholder", "Type any comments here");
      showStanding();
    });
})();
