# frozen_string_literal: true

module ImpactTasks
  # Gives a Rails app `bin/rails test:impact`.
  class Railtie < Rails::Railtie
    rake_tasks do
      require_relative "rake_task"
      ImpactTasks.define
    end
  end
end
