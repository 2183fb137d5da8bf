# frozen_string_literal: true

module ImpactRunner
  # One boot of the suite. Every process and worker appends whole lines to the same file of results.
  class Session
    MOST_FRAMES = 40
    FRAME = /\A(.+?):(\d+)(?::in .*)?\z/m

    attr_reader :folder, :plan

    def initialize(folder)
      @folder = folder
      @plan = Plan.new(File.binread(File.join(folder, "plan")))
      # Opened now, since a test may stub File or fake the file system.
      @results, @stop = %w[results stop].map { |name| File.open(File.join(folder, name), "ab") }
    end

    # Requires the planned Minitest files, once.
    def load_files
      @load_files ||= plan.files_to_load("minitest").each do |path|
        require path
      rescue ScriptError, StandardError => e
        raise unless plan.optional?(path)

        write("unloadable", plan.relative(path), summary_of(e))
      end
    end

    # Places the items, and says which known cases exist. `loaded` are files that may have none left.
    def place(items, loaded)
      write("began")
      loaded.to_h { |path| [path, []] }.merge(items.group_by(&:path)).each { |path, own| place_file(path, own) }
    end

    # The runner has gone through all its cases.
    def ended = stopped? || write("ended")

    def result(item, status, seconds, failure = nil)
      micros = (seconds.to_f * 1e6).clamp(0, 1e12).round
      write("result", *fields_of(item), status, micros, *(failure && details(failure)))
    end

    def error(context, error)
      write("error", *details(Frameworks::Failure.new(summary_of(error), error.backtrace, context)))
    end

    def failed(item)
      @stop.syswrite("!") if plan.fail_fast? && !item.slot&.excused
    end

    def stopped? = plan.fail_fast? && @stop.size.positive?

    private

    def place_file(path, items)
      plan.place(path, items)
      known, unknown = items.partition(&:slot)
      write("loaded", path, known.map { |item| item.slot.number }.join(" "))
      unknown.select(&:rank).each { |item| write("found", *fields_of(item)) }
    end

    def fields_of(item) = [item.slot&.number, item.path, item.index, item.line, item.name, item.locator]

    def summary_of(error) = "#{error.class}: ".b + Frameworks.message_of(error)

    def details(failure) = [failure.message, failure.detail, frames(failure.backtrace)]

    def frames(backtrace)
      own = Array(backtrace).lazy.filter_map do |frame|
        _, file, line = FRAME.match(frame.to_s.b).to_a
        path = file && !file.start_with?("<", "(", "-e") && plan.relative(file)
        path + ":#{line}" if path && !path.start_with?("vendor/bundle/", "tmp/impact/", "bin/rails")
      end
      own.first(MOST_FRAMES).join("\n")
    end

    def write(*fields)
      @results.syswrite(Fields.join(fields))
    rescue IOError, SystemCallError
      # The case is then reported as not run; the suite goes on.
      nil
    end
  end
end
